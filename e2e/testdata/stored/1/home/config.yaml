queue:
  maxConcurrent: 0
  projects: ["/home/user/shop"]
