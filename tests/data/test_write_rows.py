import csv
import io

from audit.data.writers import write_rows


def test_a_line_break_in_a_cell_starts_no_row():
    file = io.BytesIO()
    write_rows(file, [("a\r=1+1", "b\n=2", 3), ("=4", "c\r\n", "")])
    assert file.getvalue() == b'"a\r=1+1","b\n=2",3\n\'=4,"c\r\n",\n'
    assert len(list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))) == 2
