//! The operations on facts.

use super::Noted;
use super::lists::{Listed, Paging, Share};
use super::tasks::Session;
use crate::app::App;
use crate::error::Result;
use crate::store::{Db, Scope, Tx};
use crate::tracker::fact::Change;
use crate::tracker::names::Ref;
use crate::tracker::query::{FactFilter, Place};
use crate::tracker::view::{FactDetails, FactView};
use crate::tracker::{Fact, Name, input};

type Changed = Result<Noted<FactView>>;

impl App {
    /// A proof verifies it at once.
    pub fn add_fact(
        &self,
        claim: String,
        proof: Option<String>,
        scope: Scope,
        session: &Session,
    ) -> Changed {
        let claim = input::CLAIM.required(claim)?;
        let proof = proof.map(|proof| input::PROOF.required(proof)).transpose()?;
        self.write(scope, session.as_deref(), |tx| {
            let mut fact = Fact::add(tx, &claim)?;
            proof.iter().try_for_each(|proof| fact.verify(tx, proof))?;
            Ok(FactView::of(tx, fact))
        })
    }

    pub fn verify_fact(&self, fact: &Ref, proof: String, session: &Session) -> Changed {
        let proof = input::PROOF.required(proof)?;
        self.change_fact(fact, session, |tx, fact| fact.verify(tx, &proof))
    }

    pub fn revise_fact(&self, fact: &Ref, claim: String, session: &Session) -> Changed {
        input::CLAIM.refuse_cut([&claim])?;
        let claim = input::CLAIM.required(claim)?;
        self.change_fact(fact, session, |tx, fact| fact.revise(tx, &claim))
    }

    pub fn unverify_fact(&self, fact: &Ref, note: Option<String>, session: &Session) -> Changed {
        let change = Change::Unverified(input::NOTE.optional(note)?);
        self.change_fact(fact, session, |tx, fact| fact.change(tx, change.clone()))
    }

    pub fn retract_fact(&self, fact: &Ref, reason: Option<String>, session: &Session) -> Changed {
        let change = Change::Retracted(input::NOTE.optional(reason)?);
        self.change_fact(fact, session, |tx, fact| fact.change(tx, change.clone()))
    }

    /// Gives the fact as it was.
    pub fn delete_fact(&self, fact: &Ref) -> Changed {
        self.change_fact(fact, &None, |tx, fact| fact.delete(tx))
    }

    fn change_fact(
        &self,
        fact: &Ref,
        session: &Session,
        change: impl Fn(&Tx, &mut Fact) -> Result<()>,
    ) -> Changed {
        let name = fact.fact()?;
        self.write_named(name, session, |tx| {
            let mut fact = Fact::named(tx, name)?;
            change(tx, &mut fact).map(|()| FactView::of(tx, fact))
        })
    }

    pub fn show_fact(&self, fact: &Ref) -> Result<Noted<FactDetails>> {
        let name = fact.fact()?;
        self.read(name.scope, |db| {
            let fact = Fact::named(db, name)?;
            Ok(FactDetails { events: fact.history(db)?, fact: FactView::of(db, fact) })
        })
    }

    pub fn find_facts(
        &self,
        filter: &FactFilter,
        paging: &Paging,
    ) -> Result<Noted<Listed<FactView>>> {
        input::SEARCH.optional(filter.text.clone())?;
        let place = |name: Name| {
            self.read(name.scope, |db| Ok(Place::of_fact(db, &Fact::named(db, name)?)))
        };
        let after = paging.after().map(|after| place(after.fact()?)).transpose()?;
        let page = paging.page(after.map(|after| after.value))?;
        let view = |db: &Db, id| Ok(FactView::of(db, Fact::at(db, id)?));
        let shares =
            self.read_each(paging.scopes()?, |db| Share::load(db, filter.run(db, page)?, view))?;
        Ok(shares.map(|shares| Share::merge(shares, page.limit)))
    }
}
