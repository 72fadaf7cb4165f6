"""Where carrycost writes on its own."""

import os


def home() -> str:
    """Return the folder for the store, saved outputs and user settings. It may not exist yet."""
    if folder := os.environ.get("CARRYCOST_HOME"):
        return os.path.abspath(os.path.expanduser(folder))
    import platformdirs

    return platformdirs.user_data_dir("carrycost", appauthor=False)


def private_folder(*names: str) -> str:
    """Return a folder under the home, made if need be so that only the user can enter it."""
    folder = home()
    os.makedirs(folder, mode=0o700, exist_ok=True)
    for name in names:
        folder = os.path.join(folder, name)
        os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder
