//! Columns that look personal, by their names or by their first values. It errs towards denying.

use std::sync::LazyLock;

use regex::RegexSet;

use super::Denied;
use super::words::words;
use crate::engine::Probe;
use crate::project::{Column, ModelId};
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

const SHAPES: [(&str, &str); 3] = [
    ("e-mail addresses", r"^[^@\s]+@[^@\s]+\.\w{2,}$"),
    ("phone numbers", r"^(\+\d[\d ().-]{6,18}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})$"),
    ("card numbers", r"^([2-6]\d{3}([ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})$"),
];

static SHAPE_SET: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SHAPES.map(|(_, shape)| shape)).unwrap_or_default());

pub(super) fn find(probe: &Probe<'_>, notes: &mut Vec<String>) -> Vec<Denied> {
    let mut denied = Vec::new();
    for (id, model) in probe.catalog.project().models.iter().enumerate() {
        let texts = model.columns.iter().enumerate().filter(|(_, column)| is_text(column));
        let texts: Vec<_> = texts.map(|(index, _)| index).collect();
        let sample = (!texts.is_empty()).then(|| probe.sample((ModelId(id), &texts), SAMPLE_ROWS));
        let rows = sample.transpose().unwrap_or_else(|error| {
            notes.push(format!("the values of `{}` were not looked at: {error}", model.name));
            None
        });
        let mut values = rows.iter().flatten().flatten().flatten();
        let is_unsplit = model.columns.len() == 1
            && matches!(probe.catalog.table(ModelId(id)), Some(PhysicalTable::File(_)))
            && values.any(|value| value.contains([',', ';', '\t', '|']));
        for (index, column) in model.columns.iter().enumerate().filter(|(_, it)| !it.is_boolean()) {
            let by_values = || {
                let at = texts.binary_search(&index).ok()?;
                by_values(rows.iter().flatten().filter_map(|row| row.get(at)?.as_deref()))
            };
            let reason = by_name(column).map(|kind| format!("named like {kind}"));
            let reason = reason.or_else(|| Some(format!("holds {}", by_values()?)));
            let reason = if is_unsplit { Some(UNSPLIT.into()) } else { reason };
            let (model, column) = (model.name.clone(), column.name.clone());
            denied.extend(reason.map(|reason| Denied { model, column, reason }));
        }
    }
    denied
}

fn is_text(column: &Column) -> bool {
    let name = column.data_type.to_lowercase();
    // Trino, which writes these in lower case, cannot cast them to text.
    let is_nested = ["row(", "array(", "map("].iter().any(|it| column.data_type.starts_with(it));
    ["char", "text", "string"].iter().any(|part| name.contains(part))
        && !name.starts_with("struct")
        && !is_nested
}

/// The fields of a struct are named in its type, and can only be denied together.
fn by_name(column: &Column) -> Option<&'static str> {
    let fields = ["STRUCT", "row("].iter().find_map(|it| column.data_type.strip_prefix(it));
    let fields = fields.unwrap_or_default();
    kind_named(&column.name).or_else(|| fields.split(['(', ',', ' ']).find_map(kind_named))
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
            ("2027-01-04", None),
            ("3 @ 4.50 each", None),
        ] {
            assert_eq!(by_values([value, "none", ""].into_iter()), kind, "{value}");
        }
    }
}
