name: motd
version: 1.0.0
summary: The message shown at login.
