"""What every part uses: errors, atomic files, progress and type aliases."""
