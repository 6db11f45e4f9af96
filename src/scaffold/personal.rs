//! Columns that look personal, by their names or by their first values. It errs towards denying.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::RegexSet;

use super::Denied;
use super::words::words;
use crate::engine::Probe;
use crate::project::{Column, ColumnRef, ModelId};
use crate::sql::PhysicalTable;

const SAMPLE_ROWS: usize = 200;
const UNSPLIT: &str = "holds whole lines; give each line of the file the same number of fields";

/// A kind, then what names it: whole words or pairs of words, and then parts of a word.
const NAMES: [(&str, &str, &str); 9] = [
    ("an e-mail address", "mail", "email"),
    ("a phone number", "tel fax mobile cell msisdn", "phone"),
    ("a payment card", "card cc pan cvv cvc", "creditcard cardnum cardno ccnum"),
    ("a bank account", "iban accountnumber routingnumber", "bankaccount"),
    (
        "a password or a secret",
        "pwd pass pw pin secret token salt otp",
        "password passwd apikey privatekey secretkey",
    ),
    ("an identity number", "ssn nin taxid nationalid", "passport socialsecurity driverslicen"),
    ("a date of birth", "dob", "birth"),
    ("a network address", "ip ipv", "ipaddr"),
    ("an address", "addr street", "address"),
];

/// A last word that makes a column a fact about the thing, or a reference to it.
const HARMLESS: &str = "id sk count type brand kind status verified at rate";

/// Each is looked for anywhere in a value, which may be a sentence, a list or JSON.
const SHAPES: [(&str, &str); 5] = [
    ("e-mail addresses", r"\w@[\w.-]+\.\p{L}{2,}"),
    ("phone numbers", r"(^|\W)(\+\d([ ().-]{0,2}\d){7,14}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})\b"),
    // Before cards, since its digits can look like one.
    ("bank accounts", r"\b[A-Z]{2}\d\d ?[A-Z\d]{4}( ?\d{4}){2,6}( ?\d{1,3})?\b"),
    ("card numbers", r"(^|[^\w.-])([2-6]\d{3}([ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})\b"),
    ("identity numbers", r"(^|[^\w-])\d{3}-\d\d-\d{4}($|[^\w-])"),
];

static SHAPE_SET: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SHAPES.map(|(_, shape)| shape)).unwrap_or_default());

pub(super) fn find(probe: &Probe<'_>, notes: &mut Vec<String>) -> Vec<Denied> {
    let mut denied = Vec::new();
    for (id, model) in probe.catalog.project().models.iter().enumerate() {
        let samples = samples(probe, ModelId(id), notes);
        let is_unsplit = model.columns.len() == 1
            && matches!(probe.catalog.table(ModelId(id)), Some(PhysicalTable::File(_)))
            && samples.values().flatten().any(|value| value.contains([',', ';', '\t', '|']));
        for (index, column) in model.columns.iter().enumerate().filter(|(_, it)| !it.is_boolean()) {
            let values = samples.get(&index).into_iter().flatten().map(String::as_str);
            // Many a long number is shaped like a card's, but few have its check digit.
            let values = values.map(|it| if is_text(column) || passes_luhn(it) { it } else { "0" });
            let reason = by_name(&model.name, column).map(|kind| format!("named like {kind}"));
            let reason = reason.or_else(|| Some(format!("holds {}", by_values(values)?)));
            let reason = if is_unsplit { Some(UNSPLIT.into()) } else { reason };
            let (model, column) = (model.name.clone(), column.name.clone());
            denied.extend(reason.map(|reason| Denied { model, column, reason }));
        }
    }
    denied
}

/// Whether a text holds something like an e-mail address or a phone number.
pub(super) fn is_value(text: &str) -> bool {
    SHAPE_SET.is_match(text)
}

/// The first values of each column that could hold personal ones.
fn samples(probe: &Probe<'_>, id: ModelId, notes: &mut Vec<String>) -> HashMap<usize, Vec<String>> {
    let project = probe.catalog.project();
    let columns = project[id].columns.iter().enumerate();
    let columns = columns.filter(|(_, column)| is_text(column) || is_long_number(column));
    let columns: Vec<_> = columns.map(|(index, _)| index).collect();
    let together = (!columns.is_empty()).then(|| probe.sample((id, &columns), SAMPLE_ROWS).ok());
    let together = together.flatten();
    let values = |rows: &[Vec<Option<String>>], at: usize| {
        Vec::from_iter(rows.iter().filter_map(|row| row.get(at)?.clone()))
    };
    let sample = |(at, &column): (usize, &usize)| {
        let first = together.as_deref().map(|rows| (values(rows, at), rows.len() < SAMPLE_ROWS));
        if let Some((found, _)) = first.filter(|(found, is_all)| *is_all || !found.is_empty()) {
            return (column, found);
        }
        // It is filled only further down, or another column cannot be read.
        let rows = probe.sample((id, &[column]), SAMPLE_ROWS).unwrap_or_else(|error| {
            let name = project.column_name(ColumnRef { model: id, column });
            notes.push(format!("the values of `{name}` were not looked at: {}", error.message()));
            Vec::new()
        });
        (column, values(&rows, 0))
    };
    columns.iter().enumerate().map(sample).collect()
}

fn is_long_number(column: &Column) -> bool {
    let name = column.data_type.to_lowercase();
    ["bigint", "ubigint", "hugeint", "int8"].contains(&name.as_str()) || name.ends_with(",0)")
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|it| it.to_digit(10));
    let weighted = digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    weighted.map(|it| it / 10 + it % 10).sum::<u32>() % 10 == 0
}

fn is_text(column: &Column) -> bool {
    let name = column.data_type.to_lowercase();
    // Trino, which writes these in lower case, cannot cast them to text.
    let is_nested = ["row(", "array(", "map("].iter().any(|it| column.data_type.starts_with(it));
    ["char", "text", "string", "jsonb"].iter().any(|part| name.contains(part)) && !is_nested
        || column.data_type.contains("JSON")
}

/// The fields of a struct are named in its type, and can only be denied together.
fn by_name(table: &str, column: &Column) -> Option<&'static str> {
    // In `call_center`, `cc_name` is no card.
    let initials: String = words(table).iter().filter_map(|word| word.chars().next()).collect();
    let own = column.name.split_once('_').filter(|(prefix, _)| {
        prefix.len() > 1 && prefix.eq_ignore_ascii_case(&initials) && kind_named(table).is_none()
    });
    let name = own.map_or(column.name.as_str(), |(_, rest)| rest);
    let fields = ["STRUCT", "row("].iter().find_map(|it| column.data_type.strip_prefix(it));
    let fields = fields.unwrap_or_default();
    kind_named(name).or_else(|| fields.split(['(', ',', ' ']).find_map(kind_named))
}

fn kind_named(name: &str) -> Option<&'static str> {
    let words = words(name);
    let pairs: Vec<_> = words.windows(2).map(<[String]>::concat).collect();
    let is_listed = |list: &str, word: &String| list.split(' ').any(|it| it == word);
    let is_harmless = words.last().is_some_and(|last| is_listed(HARMLESS, last));
    let joined = words.concat();
    let is_named = |(_, whole, parts): &(&str, &str, &str)| {
        // An `email_id` is as often the address as a reference to one.
        let is_certain = pairs.iter().any(|it| is_listed(whole, it))
            || *parts == "email" && joined.ends_with("emailid");
        is_certain
            || !is_harmless
                && (words.iter().any(|it| is_listed(whole, it))
                    || parts.split(' ').any(|part| joined.contains(part)))
    };
    NAMES.into_iter().find(is_named).map(|(kind, ..)| kind)
}

/// A quarter of the values is enough, since a column such as `contact` may mix its kinds.
fn by_values<'a>(values: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    let values = values.map(str::trim).filter(|value| !value.is_empty());
    let matches: Vec<_> = values.map(|value| SHAPE_SET.matches(value)).collect();
    let is_common = |shape| {
        let count = matches.iter().filter(|it| it.iter().any(|found| found == shape)).count();
        count > 0 && count * 4 >= matches.len()
    };
    SHAPES.iter().enumerate().find(|(shape, _)| is_common(*shape)).map(|(_, (kind, _))| *kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn personal_names_are_told_from_their_look_alikes() {
        let personal = "email E-Mail billingEmail2 email_id c_phone TELEPHONE mobile_no card_number \
            creditCard password_hash api_key tax_id date_of_birth ip_address";
        for name in personal.split(' ') {
            assert!(kind_named(name).is_some(), "{name}");
        }
        let harmless = "discard cardinality hotel_name company address_id card_type emailed_at \
            passenger_count shipping mailbox_size prompt_tokens zip";
        for name in harmless.split(' ') {
            assert_eq!(kind_named(name), None, "{name}");
        }
    }

    #[test]
    fn values_are_told_by_their_shape() {
        for (value, kind) in [
            ("ann@example.org", Some("e-mail addresses")),
            ("+44 20 7946 0000", Some("phone numbers")),
            ("(212) 555-0100", Some("phone numbers")),
            ("4111 1111 1111 1111", Some("card numbers")),
            ("Bo <bo@example.org>", Some("e-mail addresses")),
            ("call 212-555-0100 today", Some("phone numbers")),
            ("123-45-6789", Some("identity numbers")),
            ("DE89 3704 0044 0532 0130 00", Some("bank accounts")),
            ("2027-01-04 10:00:00+01:00", None),
            ("0.4111111111111111", None),
            ("25-989-741", None),
            ("2027-01-04", None),
            ("3 @ 4.50 each", None),
        ] {
            assert_eq!(by_values([value, "none", ""].into_iter()), kind, "{value}");
        }
    }
}
