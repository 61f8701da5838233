//! The names of the objects that hold a copy's bytes.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ObjectName {
    /// `sorted_from` is where the part's span starts, if that is sorted.
    Part { offset: u64, sorted_from: Option<u64> },
    /// Holds the manifest and the copy's last bytes. A reader can ask for it without a listing.
    Last,
}

impl ObjectName {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let number = |text: &str| text.parse().ok().filter(|it: &u64| it.to_string() == text);
        let rest = name.strip_prefix("part-")?;
        Some(match rest.split_once("-sorted-from-") {
            Some((offset, from)) => {
                Self::Part { offset: number(offset)?, sorted_from: Some(number(from)?) }
            }
            None if rest == "last" => Self::Last,
            None => Self::Part { offset: number(rest)?, sorted_from: None },
        })
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Part { offset, sorted_from: None } => write!(formatter, "part-{offset}"),
            Self::Part { offset, sorted_from: Some(from) } => {
                write!(formatter, "part-{offset}-sorted-from-{from}")
            }
            Self::Last => formatter.write_str("part-last"),
        }
    }
}
