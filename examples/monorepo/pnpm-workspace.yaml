packages:
  - "packages/*"
