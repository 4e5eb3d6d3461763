"""Generated listens in the two forms of ListenBrainz's public dumps."""

import io
import json
import tarfile
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

NOW = 1_750_000_000
SPARK = pa.schema(
    {
        "listened_at": pa.timestamp("ms"),
        "created": pa.timestamp("ms"),
        "user_id": pa.int64(),
        "recording_msid": pa.string(),
        "artist_name": pa.string(),
        "artist_credit_id": pa.int64(),
        "release_name": pa.string(),
        "release_mbid": pa.string(),
        "recording_name": pa.string(),
        "recording_mbid": pa.string(),
        "artist_credit_mbids": pa.list_(pa.string()),
    }
)


def listen(user=1, at=0, artist="Glass Otter", song="Low Tide", **more):
    return {"user": user, "time": NOW + at, "artist": artist, "song": song, "msid": song} | more


def to_lines(listens):
    records = (
        {
            "user_id": one["user"],
            "user_name": f"secretname{one['user']}",
            "timestamp": one["time"],
            "track_metadata": {
                "artist_name": one["artist"],
                "track_name": one["song"],
                "additional_info": {
                    "artist_mbids": one.get("mbids"),
                    "artist_names": one.get("names"),
                },
            },
            "recording_msid": one["msid"],
        }
        for one in listens
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def to_parquet(listens):
    rows = [
        {
            "listened_at": datetime.fromtimestamp(one["time"], UTC),
            "user_id": one["user"],
            "recording_msid": one["msid"],
            "artist_name": one["artist"],
            "artist_credit_id": 7 if one.get("mapped") else None,
            "recording_name": one["song"],
            "recording_mbid": one.get("recording"),
            "artist_credit_mbids": one.get("mbids"),
        }
        for one in listens
    ]
    table, buffer = pa.Table.from_pylist(rows, SPARK), io.BytesIO()
    pq.write_table(table, buffer, flavor="spark", compression="zstd", row_group_size=1500)
    return buffer.getvalue()


def pack(path, members):
    members = {"SCHEMA_SEQUENCE": b"1", "COPYING": b"CC0, user,artist\n"} | members
    with pa.output_stream(path) as stream, tarfile.open(fileobj=stream, mode="w|") as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(f"dump/{name}")
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return path
