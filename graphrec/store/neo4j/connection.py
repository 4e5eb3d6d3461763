"""The driver of one Neo4j server, with its failures turned into errors that name their cause."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import neo4j
from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable

from graphrec.errors import StoreError
from graphrec.store.neo4j.diagnosis import explain_unreachable
from graphrec.store.neo4j.failures import error_name

OLDEST_SERVER = (5, 26)
_SECONDS_TO_CONNECT = 5
_URI = re.compile(r"(bolt|neo4j)(\+s|\+ssc)?://(\[.+\]|[^:/]+)(:(?P<port>\d{1,5}))?/?(\?.*)?")


class Connection:
    """Connects on first use, with the login from the environment."""

    def __init__(self, uri: str) -> None:
        if "@" in uri:
            raise StoreError(
                "Keep the login out of the URI: set NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        parts = _URI.fullmatch(uri)
        if not parts or int(parts["port"] or 0) > 65535:
            raise StoreError(f"{uri} is not a Neo4j URI. One looks like bolt://localhost:7687.")
        self.uri = uri
        # With these, a server of a cluster answers only once it has all that we saw or wrote.
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()

    @cached_property
    def _driver(self) -> neo4j.Driver:
        password = os.environ.get("NEO4J_PASSWORD")
        try:
            driver = neo4j.GraphDatabase.driver(
                self.uri,
                auth=(os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None,
                connection_timeout=_SECONDS_TO_CONNECT,
                connection_acquisition_timeout=2 * _SECONDS_TO_CONNECT,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except ValueError as error:
            raise StoreError(f"{self.uri} is not a Neo4j URI: {error}.") from None
        try:
            agent = self._greet(driver)
            version = tuple(
                int(part) for part in agent.partition("/")[2].split(".")[:2] if part.isdigit()
            )
            if len(version) == 2 and version < OLDEST_SERVER:
                raise StoreError(f"{self.uri} runs {agent}; graphrec needs Neo4j 5.26 or later.")
        except BaseException:
            driver.close()
            raise
        return driver

    def _greet(self, driver: neo4j.Driver) -> str:
        """The server's name and version. An address that never worked is not retried."""
        try:
            return driver.get_server_info().agent
        except Neo4jError:
            raise
        except Exception as error:  # where no Bolt is spoken, the driver raises private kinds too
            raise self._unreachable(error) from error

    def _unreachable(self, error: Exception) -> StoreError:
        cause = explain_unreachable(self.uri, error)
        return StoreError(f"Cannot reach Neo4j at {self.uri}. {cause}")

    def raw_session(self, mode: str) -> neo4j.Session:
        """A session that raises the driver's own errors. `mode` is read or write access."""
        return self._driver.session(
            database=os.environ.get("NEO4J_DATABASE"),
            default_access_mode=mode,
            bookmark_manager=self._bookmarks,
        )

    @contextmanager
    def session(self, mode: str) -> Iterator[neo4j.Session]:
        """A session of the driver, whose failures leave the block as `StoreError`."""
        try:
            with self.raw_session(mode) as session:
                yield session
        except AuthError:
            raise StoreError(
                f"Neo4j at {self.uri} refused the user name or password. "
                "Set NEO4J_USERNAME and NEO4J_PASSWORD."
            ) from None
        except ServiceUnavailable as error:
            raise self._unreachable(error) from error
        except (Neo4jError, DriverError) as error:
            if "Bookmark" in error_name(error):  # the database may have been restored from a dump
                self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
            cause = getattr(error, "message", None) or str(error)
            raise StoreError(f"Neo4j at {self.uri} failed: {cause}") from error

    def close(self) -> None:
        """Close the driver, if it was started."""
        if driver := self.__dict__.pop("_driver", None):
            driver.close()
