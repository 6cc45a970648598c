//! Writes a new state: what the program gives, and then what the old state has besides.

use core::fmt;

use super::bank::{put_record, tag};
use super::bytes::{Sink, Source};
use super::cursor::{Reader, Writer};
use super::records::{decode_cost, decode_kappa, encode_kappa, encode_loop};
use super::{Error, Storage};
use crate::model::binary::Encode;
use crate::model::{self, Model};
use crate::pool::Pool;
use crate::raw::{KappaPrior, LoopKey, LoopPrior, RawPool, digest};

/// One of the things that [`Store::save`](super::Store::save) saves.
#[derive(Clone, Copy)]
pub struct Item<'a>(Contents<'a>);

#[derive(Clone, Copy)]
enum Contents<'a> {
    Pool(Pool<'a>),
    Model(&'a str, &'a dyn Encode),
}

impl<'a> Item<'a> {
    /// The loop costs and kappas that `pool` has learned.
    pub fn pool(pool: Pool<'a>) -> Self {
        Self(Contents::Pool(pool))
    }

    /// `model`, under the name `symbol`.
    pub fn model<S: model::Storage>(symbol: &'a str, model: &'a Model<S>) -> Self {
        Self(Contents::Model(symbol, model))
    }

    /// Whether this is a pool that has its own cost for the loop of `saved`.
    #[inline]
    fn replaces_loop(&self, saved: &LoopPrior) -> bool {
        let Contents::Pool(pool) = &self.0 else { return false };
        let of_its_length = pool.learned().filter(|it| it.lengths().start().ilog2() == saved.log2_len.into());
        of_its_length.map(|it| LoopKey::of(&it).digest()).any(|digest| digest == saved.digest)
    }

    #[inline]
    fn encode(&self, sink: &mut dyn Sink, kappa: &mut KappaPrior) {
        match &self.0 {
            Contents::Model(symbol, model) => put_record(sink, tag::MODEL, &|sink| {
                sink.text(symbol);
                model.encode(sink);
            }),
            Contents::Pool(pool) => {
                *kappa = RawPool::of(pool).kappa().or(*kappa);
                for learned in pool.learned() {
                    let (cost, key) = (LoopPrior::of(&learned, digest), LoopKey::of(&learned));
                    put_record(sink, tag::LOOP, &|sink| encode_loop(sink, &cost, key));
                }
            }
        }
    }
}

impl fmt::Debug for Item<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Contents::Pool(pool) => pool.fmt(f),
            Contents::Model(symbol, _) => f.debug_tuple("Model").field(symbol).finish(),
        }
    }
}

/// Calls its argument with each item to be saved.
pub type Items<'a> = &'a dyn Fn(&mut dyn FnMut(&Item<'_>));

/// As [`Store::save`](super::Store::save).
pub fn save<S: Storage>(storage: &mut S, items: Items<'_>) -> Result<usize, Error<S::Error>> {
    let any = |test: &mut dyn FnMut(&Item<'_>) -> bool| {
        let mut is_found = false;
        items(&mut |item| is_found = is_found || test(item));
        is_found
    };
    let mut old = Reader::new(storage);
    old.open()?;
    old.rewind();
    let kappa = old.next(tag::KAPPA).map_or(Some(KappaPrior::default()), |_| decode_kappa(&mut old));
    let mut kappa = old.outcome(kappa)?;

    let mut new = Writer::begin(&mut old);
    items(&mut |item| item.encode(&mut new, &mut kappa));
    put_record(&mut new, tag::KAPPA, &|sink| encode_kappa(sink, kappa));
    new.old.rewind();
    while let Some(record) = new.old.next(tag::MODEL) {
        let is_replaced = any(&mut |item| {
            new.old.return_to(&record);
            matches!(item.0, Contents::Model(symbol, _) if <dyn Source>::is_text(new.old, symbol))
        });
        if !is_replaced {
            new.copy(tag::MODEL, &record);
        }
    }
    // Each edit of the source leaves the costs of its unnamed loops behind, so old loops must not make a save fail.
    new.old.rewind();
    while let Some(record) = new.old.next(tag::LOOP) {
        let is_kept = decode_cost(new.old).is_some_and(|cost| !any(&mut |item| item.replaces_loop(&cost)));
        if is_kept && new.has_room_for(record.len()) {
            new.copy(tag::LOOP, &record);
        }
    }
    new.finish()
}
