"""What every other folder uses: array types, errors, safe writing, parallel jobs, and numbers in words."""
