base::admins::users:
  ada:
    keys: [AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA]

test:
  error: "`base::admins::users.ada.keys.0` must be a string that matches"
