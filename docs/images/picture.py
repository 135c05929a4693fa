"""Draw a command's coloured output as an SVG picture of a terminal.

Reads the output on standard input, and takes the command line to show as its one argument.
"""

import re
import sys
import textwrap
from html import escape
from itertools import groupby

COLUMNS = 120
CHAR_WIDTH = 8.43
LINE_HEIGHT = 19
MARGIN = 20
INK = "#dfe4ec"
DIM = "#8b95a5"
# By the last digit of an ANSI colour code; the bright codes share them.
COLOURS = {1: "#ff8189", 2: "#72d69a", 3: "#f0c35c", 4: "#7fb0ff", 6: "#6fd3e0"}

# A character, its colour, and whether it is bold.
Cell = tuple[str, str, bool]


def cells(line: str) -> list[Cell]:
    found: list[Cell] = []
    colour, bold = INK, False
    for codes, text in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b]+)", line):
        found += [(char, colour, bold) for char in text]
        for code in map(int, filter(None, codes.split(";"))):
            if code == 0:
                colour, bold = INK, False
            elif code == 1:
                bold = True
            elif code == 2:
                colour = DIM
            else:
                colour = COLOURS.get(code % 10, INK)
    return found


def wrapped(line: list[Cell]) -> list[list[Cell]]:
    text = "".join(char for char, _, _ in line)
    rows: list[list[Cell]] = []
    for part in textwrap.wrap(text, COLUMNS, drop_whitespace=False):
        rows.append(line[: len(part)])
        line = line[len(part) :]
    return rows or [[]]


def spans(row: list[Cell]) -> str:
    out = ""
    for (colour, bold), run in groupby(row, key=lambda cell: cell[1:]):
        text = escape("".join(char for char, _, _ in run))
        weight = ' font-weight="bold"' if bold else ""
        out += f'<tspan fill="{colour}"{weight}>{text}</tspan>'
    return out


def main() -> None:
    prompt = f"\x1b[2m$\x1b[0m {sys.argv[1]}"
    lines = [prompt, *sys.stdin.read().rstrip().splitlines()]
    rows = [row for line in lines for row in wrapped(cells(line))]
    width = round(max(map(len, rows)) * CHAR_WIDTH) + 2 * MARGIN
    height = len(rows) * LINE_HEIGHT + 2 * MARGIN
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-size="14"'
        ' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">'
    )
    print(f"<title>{escape(sys.argv[1])}</title>")
    print('<rect width="100%" height="100%" rx="10" fill="#14181f"/>')
    for number, row in enumerate(rows):
        if row:
            y = MARGIN + number * LINE_HEIGHT + 14
            print(f'<text x="{MARGIN}" y="{y}" xml:space="preserve">{spans(row)}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
