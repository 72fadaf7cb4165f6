"""The home folder and the user's settings. Standard library only, and cheap to import."""
