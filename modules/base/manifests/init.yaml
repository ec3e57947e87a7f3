summary: All of this module's classes. Each can also be included by itself.

resources:
  - include: [base::time, base::sysctl, base::sudo, base::admins]
    contain: true
