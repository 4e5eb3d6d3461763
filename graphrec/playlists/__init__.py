"""Weekly playlists, and the Subsonic servers that play them."""
