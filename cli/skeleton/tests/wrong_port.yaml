__name__::port: 70000

test:
  error: must be an integer from 0 to 65535
