"""How much input is read before it is refused. All are far above real files."""

from graphrec.data.names import LONGEST_NAME

MB = 1_000_000

UNPACKED_BYTES = 32_000 * MB  # from one archive; the Taste Profile is 3,000 MB
# Listening data packs to about a twentieth at best, so this stops a bomb long before the above.
PACKING_RATIO = 200
BACKUP_PACKING_RATIO = 5_000  # a backup of regular, generated rows must still open
ANY_RATIO_BYTES = 250 * MB
ARCHIVE_FILES = 50_000
ARCHIVE_DEPTH = 3

TEXT_CHARACTERS = LONGEST_NAME
LINE_BYTES = 1 * MB
LINES_IN_A_ROW = 100  # a quoted cell may hold line breaks
LINES_ABOVE_HEADER = 50

JSON_BYTES = 2_000 * MB  # one document; JSON Lines is streamed
XML_BYTES = 1_000 * MB  # a library of 100,000 tracks takes about 200 MB

WORKBOOK_BYTES = 1_000 * MB  # unpacked; a full sheet of 20 columns takes about 800 MB
SHEET_ROWS = 2**20  # as in Excel

PARQUET_ROWS = 500_000_000
PARQUET_ROW_BYTES = 64  # what a row counts for, besides its text, in a file's unpacked size
DUMP_PARQUET_BYTES = 1_000 * MB  # one file in the archive of a dump, where they have 128 MB
PLAYS = 10**12
