"""What each plot shows, as data; then how that data is drawn."""
