//! What replicas do to the Secret over time.

use std::time::Duration;

use fastrand::Rng;
use k8s_openapi::ByteString;
use k8s_openapi::jiff::SignedDuration;

use super::world::{NAME, Pod, TICKS_PER_SECOND, World};
use crate::certs::rotation::step::RotationStep::{Introduce, Promote, Renew, Retire};

const KEYS: [&str; 4] = ["ca.crt", "ca.key", "tls.crt", "tls.key"];

/// Two ready replicas.
fn installed(serving_seconds: u64, ca_seconds: u64) -> World {
    let mut world = World::new([(); 2].map(|()| Pod::new(NAME, serving_seconds, ca_seconds)));
    world.run(2);
    world.assert_calls_succeed();
    world
}

#[test]
fn replicas_agree_on_one_certificate_and_then_leave_the_secret_alone() {
    let mut world = installed(3600, 36_000);
    world.run_without_failure(3);
    assert_eq!(world.steps, [Introduce, Promote]);
    assert_eq!(world.pods[0].served, world.pods[1].served);
    assert!(world.secret.keys().eq(KEYS));
}

#[test]
fn readiness_waits_neither_for_a_missing_target_nor_long_for_a_refusing_one() {
    let mut missing = World::new([Pod::new(NAME, 3600, 36_000)]);
    missing.target = None;
    missing.run(1);
    assert!(missing.pods[0].served.is_some());

    let mut refusing = World::new([Pod::new(NAME, 3600, 36_000)]);
    refusing.refuses_injection = true;
    refusing.run(4);
    assert!(refusing.pods[0].served.is_none());
    refusing.run(2);
    assert!(refusing.pods[0].served.is_some());
}

#[test]
fn a_ca_is_introduced_promoted_and_retired() {
    let mut world = installed(6, 20);
    world.run_without_failure(22);
    world.steps.retain(|step| *step != Renew);
    assert_eq!(
        world.steps,
        [Introduce, Promote, Introduce, Promote, Retire]
    );
    assert_eq!(world.trusted_cas(), 1);
}

#[test]
fn a_new_ca_does_not_sign_until_the_target_carries_it() {
    let mut world = installed(6, 20);
    world.refuses_injection = true;
    world.run_without_failure(16);
    assert_eq!((world.count(Introduce), world.count(Promote)), (2, 1));
    world.refuses_injection = false;
    world.run_without_failure(4);
    assert_eq!(world.count(Promote), 2);
}

#[test]
fn a_replica_that_is_cut_off_stays_trusted_as_long_as_its_certificate_lasts() {
    let mut world = installed(12, 24);
    world.run_without_failure(15);
    assert_eq!((world.count(Introduce), world.count(Promote)), (2, 1));
    for _ in 0..6 * TICKS_PER_SECOND {
        world.tick(|pod| pod == 0);
        world.assert_calls_succeed();
    }
    assert_ne!(world.pods[0].served, world.pods[1].served);
}

#[test]
fn damage_to_any_key_is_repaired_without_a_failed_call() {
    for key in KEYS {
        let mut world = installed(12, 3600);
        let junk = ByteString(b"-----BEGIN CERTIFICATE-----\n\xff".into());
        world.secret.insert(key.into(), junk.clone());
        world.secret.insert("someone-elses".into(), junk.clone());
        world.run_without_failure(4);
        assert_ne!(world.secret[key], junk);
        assert_eq!(world.secret["someone-elses"], junk);
    }
}

#[test]
fn emptying_the_secret_replaces_the_ca_without_a_failed_call() {
    let mut world = installed(6, 3600);
    let old_bundle = world.target.clone().unwrap();
    world.secret.clear();
    // A replica that remembers nothing is the first to look.
    world.pods[0] = Pod::new(NAME, 6, 3600);
    world.run_without_failure(11);
    assert!(world.pods[0].served.is_some());
    assert!(!world.target.unwrap().contains(&old_bundle));
}

#[test]
fn a_secret_from_another_time_is_replaced() {
    for years in [20, -20] {
        let mut world = installed(3600, 36_000);
        world.now += SignedDuration::from_hours(years * 365 * 24);
        world.run(2);
        world.assert_calls_succeed();
        assert_eq!(world.count(Promote), 2);
    }
}

#[test]
fn an_expired_certificate_is_renewed_by_the_same_ca() {
    let mut world = installed(3600, 36_000);
    world.now += Duration::from_hours(2);
    world.run(1);
    world.assert_calls_succeed();
    assert_eq!(world.steps, [Introduce, Promote, Renew]);
}

#[test]
fn replicas_with_different_settings_do_not_fight() {
    for newcomer in [
        Pod::new("renamed.system.svc", 3600, 36_000),
        Pod::new(NAME, 600, 36_000),
    ] {
        let mut world = installed(3600, 36_000);
        world.pods.push(newcomer);
        world.run_without_failure(3);
        assert!(world.pods[2].served.is_some());
        assert_eq!(world.steps, [Introduce, Promote, Renew]);
    }
}

#[test]
fn no_call_fails_through_restarts_stalls_wrong_clocks_and_an_emptied_secret() {
    for seed in 0..4 {
        let mut random = Rng::with_seed(seed);
        let mut world = installed(12, 30);
        let emptied_at = random.u32(..60 * TICKS_PER_SECOND);
        for tick in 0..80 * TICKS_PER_SECOND {
            if tick == emptied_at {
                world.secret.clear();
            }
            // Not while the Secret is being repaired: a replica needs time to become ready.
            if world.secret.contains_key("tls.crt")
                && world.pods.iter().all(|pod| pod.served.is_some())
                && random.u8(..20) == 0
            {
                let mut pod = Pod::new(NAME, 12, 30);
                pod.clock_error = SignedDuration::from_millis(random.i64(-1000..=1000));
                world.pods[random.usize(..2)] = pod;
            }
            let is_repairing = !world.secret.contains_key("tls.crt");
            world.tick(|_| is_repairing || random.bool());
            world.assert_calls_succeed();
        }
        assert!(world.count(Promote) >= 4, "{:?}", world.steps);
        assert!(world.steps.len() < 30, "{:?}", world.steps);
        assert!(world.trusted_cas() <= 3);
    }
}
