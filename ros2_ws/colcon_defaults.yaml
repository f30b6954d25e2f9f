build:
  paths: ["..", "src/*"]
