# This module uses only builtin providers, so there is nothing to lock.
