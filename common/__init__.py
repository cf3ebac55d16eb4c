"""What every part uses: errors, atomic files, reserved folders, progress and type aliases."""
