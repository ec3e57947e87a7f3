//! Named operators. Their certificates are in the same table as all others.

use cm_api::{Operator, Role, Scope};
use jiff::Timestamp;

use super::{Result, Store, Transaction, damaged, from_json, time, to_json};

impl Store {
    /// Gives the operators, by name.
    pub async fn operators(&self) -> Result<Vec<Operator>> {
        let query = sqlx::query_as(
            "SELECT o.name, o.role, o.scope, o.created_at, MAX(c.expires_at),
               COUNT(*) - COUNT(c.revoked_at)
             FROM operators o JOIN certificates c ON c.role = o.role AND c.name = o.name
             GROUP BY o.name, o.role, o.scope, o.created_at ORDER BY o.name",
        );
        let rows: Vec<(String, String, String, i64, i64, i64)> =
            query.fetch_all(&self.readers).await?;
        let operators = rows.into_iter().map(|(name, role, scope, created, expires, unrevoked)| {
            Ok(Operator {
                name,
                role: role.parse().map_err(damaged)?,
                scope: from_json(&scope)?,
                created: time(created)?,
                expires: time(expires)?,
                revoked: unrevoked == 0,
            })
        });
        operators.collect()
    }

    pub async fn scope(&self, name: &str) -> Result<Option<Scope>> {
        let query = sqlx::query_scalar("SELECT scope FROM operators WHERE name = $1").bind(name);
        let text: Option<String> = query.fetch_optional(&self.readers).await?;
        text.map_or(Ok(None), |text| from_json(&text))
    }
}

impl Transaction {
    pub async fn role_of(&mut self, name: &str) -> Result<Option<Role>> {
        let query = sqlx::query_scalar("SELECT role FROM operators WHERE name = $1").bind(name);
        let text: Option<String> = query.fetch_optional(&mut *self.0).await?;
        text.map(|text| text.parse().map_err(damaged)).transpose()
    }

    pub async fn record_operator(
        &mut self,
        name: &str,
        role: Role,
        scope: Option<&Scope>,
    ) -> Result<()> {
        sqlx::query(
            "INSERT INTO operators (name, role, scope, created_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (name) DO UPDATE SET role = $2, scope = $3, created_at = $4",
        )
        .bind(name)
        .bind(role.as_str())
        .bind(to_json(&scope)?)
        .bind(Timestamp::now().as_millisecond())
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
