name: nginx
version: 1.0.0
summary: The nginx web server, with virtual hosts for files, proxies and TLS.
