package main

deny contains message if {
	some resource in input.resource_changes
	resource.change.after.input.source == "0.0.0.0/0"
	message := sprintf("%s is open to the internet", [resource.address])
}
