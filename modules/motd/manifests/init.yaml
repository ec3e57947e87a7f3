summary: Writes /etc/motd.
params:
  message: { type: String, default: This host is managed by cm., doc: What to tell those who log in. }
resources:
  - file: /etc/motd
    template: motd.j2
    mode: "0644"
