"""Finding playable tracks: the files of a folder, and the tags of files and of servers."""
