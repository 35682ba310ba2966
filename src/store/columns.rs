//! Lets Huddle's own types be column values.

use crate::error::{Error, Result};

/// Reads a row's id as it is shown, such as `ctx-3`, or as a bare number.
pub fn parse_id(word: &str, prefix: &str) -> Result<i64> {
    word.trim().trim_start_matches(prefix).parse().map_err(|_| {
        Error::misuse(format!("`{word}` is not an id of that kind"))
            .hint(format!("ids look like `{prefix}1`"))
    })
}

/// Stores a one-field tuple struct as its field. With `rowid`, the type is a table's id.
macro_rules! sql_newtype {
    ($name:ident: rowid) => {
        $crate::store::sql_newtype!($name);

        impl From<i64> for $name {
            fn from(id: i64) -> Self {
                Self(id)
            }
        }
    };
    ($name:ident) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
                self.0.to_sql(column)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                rusqlite::types::FromSql::column_result(value).map(Self)
            }
        }
    };
}

/// Stores an enum's variants as the given words, so that renaming one cannot change a room.
macro_rules! sql_enum {
    ($name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
                match self { $(Self::$variant => $word),+ }.to_sql(column)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                match value.as_str()? {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(rusqlite::types::FromSqlError::InvalidType),
                }
            }
        }
    };
}

/// Declares an id that is shown with a prefix, such as `task-3`.
macro_rules! shown_id {
    ($name:ident, $prefix:expr) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $name(i64);
        $crate::store::sql_newtype!($name: rowid);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&format!("{}{}", $prefix, self.0))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::error::Error;

            fn from_str(word: &str) -> $crate::error::Result<Self> {
                $crate::store::parse_id(word, $prefix).map(Self)
            }
        }
    };
}

pub(crate) use {shown_id, sql_enum, sql_newtype};
