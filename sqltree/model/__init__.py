"""What a fitted tree is, apart from any database: its arrays, its splits and its saved format."""
