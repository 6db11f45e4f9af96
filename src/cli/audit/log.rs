//! `wren audit log`.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::ExitCode;

use tabled::builder::Builder;
use tabled::settings::{Padding, Style};

use super::filter::Filters;
use super::options::Source;
use super::print;
use crate::audit::{Listed, Reader, counted, visible};
use crate::cli::Outcome;

const TABLE_ROWS: usize = 50;

#[derive(clap::Args)]
#[command(after_help = "This checks no signatures: run `wren audit verify` first.")]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show only the last N matches [default: 50 for a table, otherwise all]
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    /// One JSON object a line
    #[value(alias = "json")]
    Jsonl,
    /// Safe to open in a spreadsheet
    Csv,
}

pub fn run(Args { source, format, last, filters }: Args) -> Outcome {
    let (log, filter) = (Reader::open(&source.path()?)?, filters.filter());
    let (mut failure, mut matches) = (None, 0);
    let found = log.search(&filter).map_while(|it| it.map_err(|error| failure = Some(error)).ok());
    let found = found.inspect(|_| matches += 1);
    let shown = last.or((format == Format::Table).then_some(TABLE_ROWS));
    let found: Box<dyn Iterator<Item = Listed>> = match shown {
        Some(count) => Box::new(last_of(found, count).into_iter()),
        None => Box::new(found),
    };
    print(|out| match format {
        Format::Table => table(out, found),
        Format::Jsonl => json_lines(out, found),
        Format::Csv => csv(out, found),
    })?;
    failure.map_or(Ok(()), Err)?;
    if format == Format::Table {
        let total = counted(matches, "matching record");
        print(|out| match shown.filter(|&shown| (shown as u64) < matches) {
            Some(shown) => writeln!(out, "The last {shown} of {total}. For all, use --format csv."),
            None => writeln!(out, "{total}."),
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn last_of(found: impl Iterator<Item = Listed>, count: usize) -> VecDeque<Listed> {
    let mut kept = VecDeque::new();
    for listed in found {
        kept.push_back(listed);
        if kept.len() > count {
            kept.pop_front();
        }
    }
    kept
}

fn table(out: &mut dyn Write, found: impl Iterator<Item = Listed>) -> io::Result<()> {
    let clip = |text: &str, width: usize| {
        let text = visible(text).split_whitespace().collect::<Vec<_>>().join(" ");
        if text.chars().count() > width { format!("{text:.0$}…", width - 1) } else { text }
    };
    let mut table = Builder::default();
    table.push_record(["RECORD", "TIME (UTC)", "EVENT", "CALLER", "REQUEST OR DETAIL"]);
    for listed in found {
        let caller = listed.facts.as_ref().map_or("", |facts| &facts.caller.id);
        let time = listed.moment().replace('T', " ").replace('Z', "");
        let (event, text) = (clip(listed.event(), 16), clip(&listed.text(), 60));
        table.push_record([listed.seq.to_string(), time, event, clip(caller, 32), text]);
    }
    if table.count_records() == 1 {
        return Ok(());
    }
    let table = table.build().with(Style::empty()).with(Padding::new(0, 2, 0, 0)).to_string();
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn json_lines(out: &mut dyn Write, mut found: impl Iterator<Item = Listed>) -> io::Result<()> {
    found.try_for_each(|listed| writeln!(out, "{}", visible(&listed.to_json().to_string())))
}

fn csv(out: &mut dyn Write, mut found: impl Iterator<Item = Listed>) -> io::Result<()> {
    // Without the mark, Excel takes the file for a legacy encoding.
    out.write_all("\u{feff}".as_bytes())?;
    let mut writer = csv::Writer::from_writer(out);
    // The library's own conversion would hide a closed pipe.
    let cause = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    writer.write_record(Listed::HEADINGS).map_err(cause)?;
    found
        .try_for_each(|listed| writer.write_record(listed.cells().map(|cell| inert(&cell))))
        .map_err(cause)?;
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
