//! The words of a name, however it is spelt.

use heck::ToSnakeCase;

/// In lower case, and without digits at their ends: `billingEmail2` gives `billing` and `email`.
pub(super) fn words(name: &str) -> Vec<String> {
    let snake = name.to_snake_case();
    let words = snake.split('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
