//! The options that pick records.

use std::ops::RangeInclusive;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

use crate::audit::{Decision, Filter, kind};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (a record must meet all; times are UTC)")]
#[group(id = "filters")]
pub struct Filters {
    /// From the start of this month, day or time: 2027-03, 2027-03-15, 2027-03-15T09:30
    #[arg(long, value_name = "WHEN", value_parser = period)]
    since: Option<Period>,
    /// To the end of this month or day, or up to this time
    #[arg(long, value_name = "WHEN", value_parser = period)]
    until: Option<Period>,
    /// Within this month or day
    #[arg(long, value_name = "WHEN", value_parser = period, conflicts_with_all = ["since", "until"])]
    during: Option<Period>,
    /// Older than this: 90d, 12h, "6 months"
    #[arg(long, value_name = "AGE", value_parser = ago, conflicts_with_all = ["until", "during"])]
    older_than: Option<Timestamp>,
    /// By this caller
    #[arg(long, value_name = "ID")]
    caller: Option<String>,
    /// In this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Of this task: a question, and the steps taken to answer it
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// That called this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// That got data from the database: no refusals, no dry runs
    #[arg(long)]
    delivered: bool,
    /// With any of these decisions
    #[arg(long, value_delimiter = ',', value_parser = decision(), ignore_case = true)]
    decision: Vec<Decision>,
    /// That broke this rule, or set it aside
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// That read this model, or tried to
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// That read this column, or tried to
    #[arg(long, value_name = "[MODEL.]COLUMN")]
    column: Option<String>,
    /// Whose request holds this text
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    text: Option<String>,
    /// Of this kind
    #[arg(long, value_parser = kind::ALL)]
    kind: Option<String>,
    /// With any of these numbers: 17, 20-30
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = range)]
    record: Vec<RangeInclusive<u64>>,
}

impl Filters {
    pub fn filter(&self) -> Filter {
        Filter {
            records: self.record.clone(),
            from: self.since.or(self.during).map(|period| period.start),
            before: self.until.or(self.during).map(|period| period.end).or(self.older_than),
            kind: self.kind.clone(),
            caller: self.caller.clone(),
            session: self.session.clone(),
            task: self.task.clone(),
            tool: self.tool.clone(),
            delivered: self.delivered,
            decisions: self.decision.clone(),
            rule: self.rule.clone(),
            model: self.model.clone(),
            column: self.column.clone(),
            text: self.text.clone(),
        }
    }

    /// The conditions in words. `None` if there are none.
    pub fn describe(&self) -> Option<String> {
        let Filter {
            records,
            from,
            before,
            kind,
            caller,
            session,
            task,
            tool,
            delivered,
            decisions,
            rule,
            model,
            column,
            text,
        } = self.filter();
        let list = |items: Vec<String>| (!items.is_empty()).then(|| items.join(" or "));
        let conditions = [
            (
                "records",
                list(records.iter().map(|it| format!("{}-{}", it.start(), it.end())).collect()),
            ),
            ("from", from.map(|time| format!("{time:.0}"))),
            ("before", before.map(|time| format!("{time:.0}"))),
            ("kind", kind),
            ("caller", caller),
            ("session", session),
            ("task", task),
            ("tool", tool),
            ("data", delivered.then(|| "delivered".into())),
            ("decision", list(decisions.iter().map(|it| it.name().into()).collect())),
            ("rule", rule),
            ("model", model),
            ("column", column),
            ("text", text),
        ];
        let set = conditions.into_iter().filter_map(|(name, it)| Some(format!("{name} {}", it?)));
        set.reduce(|all, one| format!("{all}, {one}"))
    }
}

/// A month, a day or an instant. `end` is the first instant after it.
#[derive(Clone, Copy)]
struct Period {
    start: Timestamp,
    end: Timestamp,
}

fn period(text: &str) -> Result<Period, &'static str> {
    let text = text.trim();
    let civil = || -> Result<Period, jiff::Error> {
        let (start, length) = match text.len() {
            7 => (format!("{text}-01").parse::<Date>()?.into(), 1.month()),
            ..=10 => (text.parse::<Date>()?.into(), 1.day()),
            _ => (text.parse::<DateTime>()?, Span::new()),
        };
        let start = start.to_zoned_datetime(TimeZone::UTC)?;
        Ok(Period { start: start.timestamp(), end: start.checked_add(length)?.timestamp() })
    };
    let instant = text.parse().map(|start| Period { start, end: start });
    instant.or_else(|_| civil()).map_err(|_| "write it as 2027-03, 2027-03-15 or 2027-03-15T09:30")
}

fn ago(text: &str) -> Result<Timestamp, &'static str> {
    // Someone who means six months by `6m` would erase all but the last six minutes.
    let age = text.parse::<Span>().ok().filter(|age| !age.is_negative());
    let age = age.filter(|_| !text.trim_end().ends_with(['m', 'M']));
    let then =
        age.and_then(|age| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(age).ok());
    then.map(|then| then.timestamp()).ok_or("write it as 90d, 12h, 30min or \"6 months\"")
}

fn range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write it as 17 or 20-30"),
    }
}

fn decision() -> impl TypedValueParser<Value = Decision> {
    PossibleValuesParser::new(Decision::ALL.map(Decision::name)).try_map(|name| {
        Decision::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(&name)).ok_or("unknown")
    })
}
