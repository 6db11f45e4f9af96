//! Restates DuckDB's errors, which quote data, SQL and hidden names, in words of our own.
//!
//! Nothing is copied from DuckDB's text: a function or type is named only if we have it listed.

use libduckdb_sys::v2::DUCKDB_V2_ERROR as Code;

use crate::engine::{EngineError, ErrorClass, ErrorClass::*};
use crate::sql::functions;

const MISSING: &str = "the database lacks a table, column or file that the project declares";
const CSV_HEADER: &str = "a CSV file's header lacks a declared column, or was not found; the file must \
    start with one header line, and every line must have as many fields, so remove any title, note \
    or line of spaces";
const CSV_LAYOUT: &str = "a CSV file's lines do not agree; look for a stray quote, a line with too \
    many or too few fields, or a mix of line endings";
const CSV_CELL: &str = "a cell of a CSV file does not fit its column's declared type; fix the cell or \
    the type, remove any row of totals or units, or give the model a `ref_sql` with `read_csv` options";
const NO_COMMON_TYPE: &str = "values that must have one type have different types; add a cast";
const MISPLACED_AGGREGATE: &str =
    "an aggregate is nested or in a clause that takes none; use `HAVING` or a subquery";
const MISPLACED_WINDOW: &str =
    "a window function is nested or in a clause that takes none; use `QUALIFY` or a subquery";

/// Phrases on the first line of an error from the binder, which has seen no row.
const BINDER_PHRASES: &[(&str, ErrorClass, &str)] = &[
    ("GROUP BY clause or", Grouping, "a column must be in `GROUP BY` or inside an aggregate"),
    ("cannot contain aggregates", Grouping, MISPLACED_AGGREGATE),
    ("aggregate function calls cannot be nested", Grouping, MISPLACED_AGGREGATE),
    ("window function", Grouping, MISPLACED_WINDOW),
    ("Cannot deduce template type", TypeMismatch, NO_COMMON_TYPE),
    ("Cannot combine types", TypeMismatch, NO_COMMON_TYPE),
    ("Could not find key", InvalidQuery, "a struct has no field of that name"),
    ("Cannot extract field", TypeMismatch, "a field is taken from a value that is not a struct"),
    ("UNNEST() can only be applied", TypeMismatch, "`unnest` takes a list or a struct"),
    ("constant", InvalidQuery, "an argument that must be a constant is not one"),
    ("LIMIT/OFFSET", InvalidQuery, "`LIMIT` or `OFFSET` is out of range"),
    ("in REPLACE list not found", MissingObject, CSV_HEADER),
    ("COLUMN_TYPES error", MissingObject, CSV_HEADER),
    ("does not have a column named", MissingObject, MISSING),
    ("Referenced column", MissingObject, MISSING),
    ("does not exist", MissingObject, MISSING),
];

/// How other errors begin. Only the start counts, as the rest may be a stored value.
const OPENINGS: &[(&str, ErrorClass, &str)] = &[
    ("Division by zero", OutOfRange, "division by zero; guard the divisor with `nullif(x, 0)`"),
    ("More than one row returned", InvalidQuery, "a subquery used as a value gave several rows"),
    (
        "Could not parse string",
        Conversion,
        "a text does not match its format; `try_strptime` gives NULL instead",
    ),
    ("Failed to parse format", InvalidQuery, "a date or time format is not valid"),
    ("extract specifier", InvalidQuery, "a date part is not one that the database knows"),
    ("Malformed JSON", Conversion, "a text is not valid JSON"),
    ("Type with name", InvalidQuery, "a cast names a type that the database does not have"),
    ("Max expression depth", InvalidQuery, "the query is nested too deeply for the database"),
    ("No files found", MissingObject, MISSING),
    ("CSV cell `", Conversion, CSV_CELL),
    ("Error when sniffing", Other, CSV_LAYOUT),
];

/// How a later line of a `CSV Error` begins.
const CSV_CAUSES: &[(&str, ErrorClass, &str)] = &[
    ("Invalid unicode", Other, "a CSV file is not UTF-8 text; save it as \"CSV UTF-8\""),
    ("Error when converting", Conversion, CSV_CELL),
    ("", Other, CSV_LAYOUT),
];

/// Where one name starts with another, the longer comes first.
const TYPES: &str = "BOOLEAN,TINYINT,SMALLINT,INTEGER,BIGINT,HUGEINT,UTINYINT,USMALLINT,UINTEGER,\
    UBIGINT,UHUGEINT,BIGNUM,DECIMAL,FLOAT,DOUBLE,VARCHAR,BLOB,BIT,UUID,JSON,DATE,INTERVAL,\
    TIMESTAMP WITH TIME ZONE,TIMESTAMPTZ,TIMESTAMP,TIME WITH TIME ZONE,TIME,ENUM,STRUCT,TUPLE,MAP,\
    UNION,VARIANT,GEOMETRY,NULL";

pub fn translate(code: Code, text: &str) -> EngineError {
    let first_line = text.lines().next().unwrap_or_default();
    let line = first_line.split_once(" Error: ").map_or(first_line, |(_, line)| line);
    let from_binder = code == Code::DUCKDB_V2_ERROR_QUERY_BINDER;
    let mismatch =
        if from_binder { bad_call(line).or_else(|| bad_pair(line)) } else { bad_cast(line) };
    if let Some(message) = mismatch {
        return EngineError::new(TypeMismatch, message).with_detail(text);
    }
    let known = if line.starts_with("CSV Error") {
        let mut causes = CSV_CAUSES.iter();
        causes.find(|(opening, ..)| text.lines().any(|line| line.starts_with(opening)))
    } else if from_binder {
        BINDER_PHRASES.iter().find(|(phrase, ..)| line.contains(phrase))
    } else {
        OPENINGS.iter().find(|(opening, ..)| line.starts_with(opening))
    };
    match known.map(|&(_, class, message)| (class, message)).or_else(|| by_code(code)) {
        Some((class, message)) => EngineError::new(class, message).with_detail(text),
        None => EngineError::other(text),
    }
}

fn by_code(code: Code) -> Option<(ErrorClass, &'static str)> {
    Some(match code {
        Code::DUCKDB_V2_ERROR_RESOURCE_OUT_OF_MEMORY => {
            (OutOfMemory, "the query needs more memory than it may have; narrow it")
        }
        Code::DUCKDB_V2_ERROR_TYPE_CONVERSION => (
            Conversion,
            "a value could not be converted to the type needed; `TRY_CAST` gives NULL instead",
        ),
        Code::DUCKDB_V2_ERROR_INPUT_OUT_OF_RANGE
        | Code::DUCKDB_V2_ERROR_TYPE_DECIMAL
        | Code::DUCKDB_V2_ERROR_TYPE_DIVIDE_BY_ZERO => {
            (OutOfRange, "a value is out of range for its type or function")
        }
        Code::DUCKDB_V2_ERROR_TYPE_MISMATCH | Code::DUCKDB_V2_ERROR_TYPE_INVALID => {
            (TypeMismatch, "a value has the wrong type; add a cast")
        }
        Code::DUCKDB_V2_ERROR_INPUT_INVALID => {
            (InvalidQuery, "a function was given a value that it cannot take")
        }
        Code::DUCKDB_V2_ERROR_QUERY_BINDER
        | Code::DUCKDB_V2_ERROR_QUERY_PARSER
        | Code::DUCKDB_V2_ERROR_QUERY_SYNTAX
        | Code::DUCKDB_V2_ERROR_QUERY_NOT_IMPLEMENTED => {
            (InvalidQuery, "the database does not accept the query in this form")
        }
        Code::DUCKDB_V2_ERROR_DATABASE_CATALOG | Code::DUCKDB_V2_ERROR_IO_FILE_NOT_FOUND => {
            (MissingObject, MISSING)
        }
        Code::DUCKDB_V2_ERROR_CONFIGURATION_PERMISSION => {
            (Forbidden, "the query reads a file that is not one of the project's")
        }
        Code::DUCKDB_V2_ERROR_IO_GENERAL
        | Code::DUCKDB_V2_ERROR_IO_READ_FAILURE
        | Code::DUCKDB_V2_ERROR_IO_EOF
        | Code::DUCKDB_V2_ERROR_RUNTIME_FATAL => (Unavailable, "the database could not be read"),
        _ => return None,
    })
}

/// `… 'upper(INTEGER)'. You might …`
fn bad_call(line: &str) -> Option<String> {
    let (call, problem) =
        match line.strip_prefix("No function matches the given name and argument types '") {
            Some(call) => (call, "does not take"),
            None => {
                let opening = "Could not choose a best candidate function for the function call \"";
                (line.strip_prefix(opening)?, "is ambiguous for")
            }
        };
    let (name, arguments) = call.split_once('(')?;
    let name = name.trim_matches('"');
    let is_operator = name.bytes().all(|byte| byte.is_ascii_punctuation());
    let subject = match name {
        "~~" | "!~~" => "`LIKE`".into(),
        "~~*" | "!~~*" => "`ILIKE`".into(),
        _ if is_operator || functions::duckdb(name).is_some() => format!("`{name}`"),
        _ => "a function".into(),
    };
    let types: Vec<_> = split_arguments(arguments).into_iter().map(type_name).collect();
    Some(format!("{subject} {problem} ({}); check the arguments or add a cast", types.join(", ")))
}

/// `Cannot compare values of type INTEGER and VARCHAR in …`
fn bad_pair(line: &str) -> Option<String> {
    let (verb, types) = ["compare", "mix"].into_iter().find_map(|verb| {
        Some((verb, line.strip_prefix(&format!("Cannot {verb} values of type "))?))
    })?;
    let (left, right) = types.split_once(" and ")?;
    let right = right.trim_start_matches("type ");
    let right =
        right.split_once(" in ").or_else(|| right.split_once(" - ")).map_or(right, |split| split.0);
    Some(format!("cannot {verb} {} and {}; add a cast", type_name(left), type_name(right)))
}

/// `Unimplemented type for cast (INTEGER -> TIMESTAMP) …`
fn bad_cast(line: &str) -> Option<String> {
    let types = *split_arguments(line.strip_prefix("Unimplemented type for cast (")?).first()?;
    let (from, to) = types.split_once(" -> ")?;
    Some(format!("{} cannot be converted to {}", type_name(from), type_name(to)))
}

/// Splits what follows an opening bracket at its own commas, up to the bracket that closes it.
fn split_arguments(text: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0_usize, None);
    let mut arguments = Vec::new();
    let mut start = 0;
    for (index, character) in text.char_indices() {
        match character {
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != character),
            '\'' | '"' => quote = Some(character),
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                arguments.extend(text.get(start..index).filter(|argument| !argument.is_empty()));
                start = index + 1;
                if character == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    arguments
}

/// Leaves out parameters, which hold a struct's field names and an enum's values.
fn type_name(text: &str) -> &'static str {
    let text = text.trim().trim_start_matches('"');
    match text {
        "STRING_LITERAL" => "VARCHAR",
        _ if text.ends_with(']') => "LIST",
        _ => TYPES.split(',').find(|name| text.starts_with(name)).unwrap_or("another type"),
    }
}
