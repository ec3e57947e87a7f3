//! Lets a request that is sent twice act once.
//!
//! Invariant: a request's row commits with what the request does. So of all its tries, on all
//! servers, only one can act.

use jiff::Timestamp;

use super::{Error, Result, Store, Transaction};

/// One try of a request.
#[derive(Clone)]
pub struct Attempt {
    /// The request's key. It is the same in all its tries, and known only to its sender.
    key: String,
    id: String,
    number: String,
}

tokio::task_local! {
    static ATTEMPT: Attempt;
}

pub enum Earlier {
    None,
    /// A try has acted, and has not left its answer yet.
    Unanswered,
    Answered(Vec<u8>),
}

impl Attempt {
    /// `key` must tell the request from those of other callers and routes.
    pub fn new(key: String) -> Result<Self> {
        let mut number = [0; 16];
        aws_lc_rs::rand::fill(&mut number).map_err(super::damaged)?;
        let id = cm_catalog::Digest::of(&key).to_string();
        Ok(Self { key, id, number: hex::encode(number) })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Runs `work`. Its transactions that [act](Transaction::act) do so for this try.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        ATTEMPT.scope(self.clone(), work).await
    }
}

impl Transaction {
    /// Marks the transaction as the one that carries out the present request. It fails with
    /// [`Error::Repeated`] if another try has done that.
    pub async fn act(&mut self) -> Result<()> {
        let Ok(Attempt { id, number, .. }) = ATTEMPT.try_with(Clone::clone) else { return Ok(()) };
        let insert = sqlx::query_scalar(
            "INSERT INTO acted_requests (id, attempt, acted_at) VALUES ($1, $2, $3)
             ON CONFLICT (id) DO UPDATE SET acted_at = $3 RETURNING attempt",
        );
        let insert = insert.bind(id).bind(&number).bind(Timestamp::now().as_millisecond());
        let first: String = insert.fetch_one(&mut *self.0).await?;
        if first == number { Ok(()) } else { Err(Error::Repeated) }
    }

    /// Whether another try has carried out the present request.
    pub(super) async fn is_repeat(&mut self) -> Result<bool> {
        let Ok(Attempt { id, number, .. }) = ATTEMPT.try_with(Clone::clone) else {
            return Ok(false);
        };
        let query = sqlx::query("SELECT 1 FROM acted_requests WHERE id = $1 AND attempt <> $2");
        Ok(query.bind(id).bind(number).fetch_optional(&mut *self.0).await?.is_some())
    }
}

impl Store {
    /// What other tries of this request have done.
    pub async fn earlier_than(&self, attempt: &Attempt) -> Result<Earlier> {
        let query = "SELECT answer FROM acted_requests WHERE id = $1 AND attempt <> $2";
        let query = sqlx::query_scalar(query).bind(&attempt.id).bind(&attempt.number);
        let answer: Option<Option<String>> = query.fetch_optional(&self.readers).await?;
        Ok(match answer {
            None => Earlier::None,
            Some(None) => Earlier::Unanswered,
            Some(Some(sealed)) => {
                // The error of `unseal` would name the key.
                let answer = self.unseal(&attempt.key, &sealed);
                Earlier::Answered(answer.map_err(|_| super::damaged("a kept answer"))?.to_vec())
            }
        })
    }

    /// Keeps the answer if this try has acted. It may hold a token or a private key.
    pub async fn keep_answer(&self, attempt: &Attempt, answer: &[u8]) -> Result<()> {
        let update = "UPDATE acted_requests SET answer = $1 WHERE id = $2 AND attempt = $3";
        let update = sqlx::query(update).bind(self.seal(&attempt.key, answer)?);
        update.bind(&attempt.id).bind(&attempt.number).execute(&self.writer).await?;
        Ok(())
    }

    pub async fn forget_requests_acted_before(&self, cutoff: Timestamp) -> Result<()> {
        let delete = sqlx::query("DELETE FROM acted_requests WHERE acted_at < $1");
        Ok(delete.bind(cutoff.as_millisecond()).execute(&self.writer).await.map(drop)?)
    }
}
