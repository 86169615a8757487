// Command server serves the file named by its argument at the address in ADDR.
package main

import (
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: ADDR=HOST:PORT server FILE")
	}
	page := func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, os.Args[1]) }
	server := http.Server{Addr: os.Getenv("ADDR"), Handler: http.HandlerFunc(page), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
