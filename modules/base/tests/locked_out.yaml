base::admins::sudo_password: true
base::admins::users:
  ada: {}

test:
  error: ada has no `password`
