"""What `import nmt` offers."""
