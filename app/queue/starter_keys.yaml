ralph:
  max_iterations: 10
  # A task is done only when each of these succeeds in the box.
  quality_checks:
  # - name: tests
  #   command: npm test
