"""Copies the Parquet directory argv[1] to the file argv[2]. With a third argument, only the rows whose text is at least that."""
import sys

import pyarrow.parquet as pq

filters = [("text", ">=", least) for least in sys.argv[3:]] or None
table = pq.read_table(sys.argv[1], filters=filters, page_checksum_verification=True)
pq.write_table(table, sys.argv[2], data_page_version="2.0", data_page_size=10_000, write_page_index=True)
