//! Rows for a terminal, a program or a spreadsheet. Callers wrote the text, and it stays text.

use std::io::{self, Write};

use serde_json::Value;
use tabled::builder::Builder;
use tabled::settings::{Padding, Style};

use crate::audit::visible;

const CELL_WIDTH: usize = 60;

/// Prints nothing if there are no rows.
pub fn table<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let clip = |text: String| {
        let text = visible(&text).split_whitespace().collect::<Vec<_>>().join(" ");
        if text.chars().count() > CELL_WIDTH {
            format!("{text:.0$}…", CELL_WIDTH - 1)
        } else {
            text
        }
    };
    let mut table = Builder::default();
    table.push_record(headings.map(str::to_uppercase));
    rows.for_each(|row| table.push_record(row.map(clip)));
    if table.count_records() == 1 {
        return Ok(());
    }
    let table = table.build().with(Style::empty()).with(Padding::new(0, 2, 0, 0)).to_string();
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

pub fn json_lines(out: &mut dyn Write, mut rows: impl Iterator<Item = Value>) -> io::Result<()> {
    rows.try_for_each(|row| writeln!(out, "{}", visible(&row.to_string())))
}

pub fn csv<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    mut rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    // Without the mark, Excel takes the file for a legacy encoding.
    out.write_all("\u{feff}".as_bytes())?;
    let mut writer = csv::Writer::from_writer(out);
    // The library's own conversion would hide a closed pipe.
    let cause = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    writer.write_record(headings).map_err(cause)?;
    rows.try_for_each(|row| writer.write_record(row.map(|cell| inert(&cell)))).map_err(cause)?;
    writer.flush()
}

/// Keeps a spreadsheet from running a cell as a formula. Where the list separator is `;`, a cell
/// may also begin after any `;`, tab or line break, whatever the quotes say.
fn inert(cell: &str) -> String {
    let line = visible(cell).replace('\n', "\\n").replace('\t', "\\t");
    let parts = line.split(';').map(|part| {
        let start = part.trim_start_matches(|it: char| it.is_whitespace() || it == '"');
        let formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if formula { "'" } else { "" })
    });
    parts.collect::<Vec<_>>().join(";")
}
