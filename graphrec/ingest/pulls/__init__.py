"""Histories and friends from the public APIs of Last.fm and ListenBrainz."""

from graphrec.errors import SettingError
from graphrec.ingest.pulls.lastfm import LastFm
from graphrec.ingest.pulls.listenbrainz import ListenBrainz
from graphrec.ingest.pulls.service import Service


def open_service(name: str) -> Service:
    """The service of this name, set up from the environment. Close it after use."""
    for kind in (LastFm, ListenBrainz):
        if kind.source == name.lower().replace(".", ""):
            return kind()
    raise SettingError(f"Choose lastfm or listenbrainz, not {name!r:.60}.")
