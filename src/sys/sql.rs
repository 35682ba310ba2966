//! Lets Huddle's own types be column values.

/// Stores a one-field tuple struct as its field. With `rowid`, the type is a table's id.
macro_rules! sql_newtype {
    ($name:ident: rowid) => {
        $crate::sys::sql::sql_newtype!($name);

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

/// Stores a type as its JSON.
macro_rules! sql_json {
    ($name:ty) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
                serde_json::to_string(self)
                    .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
                    .to_sql(column)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                serde_json::from_str(value.as_str()?).map_err(rusqlite::types::FromSqlError::other)
            }
        }
    };
}

pub(crate) use {sql_enum, sql_json, sql_newtype};
