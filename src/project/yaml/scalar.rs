//! What an unquoted scalar means in YAML 1.1, as PyYAML reads it: `yes` is true, `010` is 8, and
//! `1e3` is text.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolved {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text,
}

impl Resolved {
    pub(super) fn of(plain: &str) -> Self {
        match plain {
            _ if Self::is_null(plain) => Self::Null,
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                Self::Bool(false)
            }
            _ => number(plain).unwrap_or(Self::Text),
        }
    }

    pub(super) fn is_null(plain: &str) -> bool {
        matches!(plain, "" | "~" | "null" | "Null" | "NULL")
    }
}

fn number(plain: &str) -> Option<Resolved> {
    let (negative, unsigned) = split_sign(plain);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    if digits.contains('.') {
        let signed_exponent =
            digits.split_once(['e', 'E']).is_none_or(|(_, power)| power.starts_with(['+', '-']));
        let value =
            digits.parse::<f64>().ok().filter(|value| signed_exponent && value.is_finite())?;
        return Some(Resolved::Float(if negative { -value } else { value }));
    }
    if digits.contains(['+', '-']) {
        return None;
    }
    let value = if let Some(hex) = digits.strip_prefix("0x") {
        i128::from_str_radix(hex, 16).ok()?
    } else if let Some(binary) = digits.strip_prefix("0b") {
        i128::from_str_radix(binary, 2).ok()?
    } else if digits.starts_with('0') {
        i128::from_str_radix(&digits, 8).ok()?
    } else {
        let mut places = digits.split(':');
        let first: i128 = places.next()?.parse().ok()?;
        places.try_fold(first, |total, place| {
            let sixtieths = place.parse().ok().filter(|value| place.len() <= 2 && *value < 60)?;
            total.checked_mul(60)?.checked_add(sixtieths)
        })?
    };
    Some(Resolved::Integer(if negative { -value } else { value }))
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

/// A decimal number in its shortest spelling without an exponent, keeping every digit.
pub fn decimal(text: &str) -> Option<String> {
    let (negative, unsigned) = split_sign(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    if digits.peek().is_none() || !digits.all(|byte| byte.is_ascii_digit()) {
        let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
        return Some((value + 0.0).to_string());
    }
    let sign = if negative { "-" } else { "" };
    Some(match (whole.trim_start_matches('0'), fraction.trim_end_matches('0')) {
        ("", "") => "0".to_owned(),
        (whole, "") => format!("{sign}{whole}"),
        ("", fraction) => format!("{sign}0.{fraction}"),
        (whole, fraction) => format!("{sign}{whole}.{fraction}"),
    })
}

#[cfg(test)]
mod tests {
    use super::Resolved::{Bool, Float, Integer, Null, Text};
    use super::*;

    #[test]
    fn scalars_follow_yaml_1_1() {
        let cases = [
            ("~", Null),
            ("yes", Bool(true)),
            ("Off", Bool(false)),
            ("y", Text),
            ("0", Integer(0)),
            ("010", Integer(8)),
            ("09", Text),
            ("-0x1F", Integer(-31)),
            ("0b101", Integer(5)),
            ("1_000", Integer(1000)),
            ("1:30", Integer(90)),
            ("1:60", Text),
            ("1e3", Text),
            ("1.0e3", Text),
            ("1.0e+3", Float(1000.0)),
            ("-1.50", Float(-1.5)),
            (".", Text),
            ("2024-01-31", Text),
            ("1.2.3", Text),
        ];
        for (plain, expected) in cases {
            assert_eq!(Resolved::of(plain), expected, "{plain}");
        }
    }

    #[test]
    fn equal_numbers_get_equal_text() {
        let long = "123456789012345678901234567890.000000000000000000001";
        let cases = [
            ("1.50", "1.5"),
            ("+007", "7"),
            ("-0.0", "0"),
            (".5", "0.5"),
            ("1e3", "1000"),
            (long, long),
        ];
        for (written, expected) in cases {
            assert_eq!(decimal(written).as_deref(), Some(expected));
        }
        for not_a_number in ["", ".", "-", "inf", "NaN", "1,5", "paid"] {
            assert_eq!(decimal(not_a_number), None, "{not_a_number}");
        }
    }
}
