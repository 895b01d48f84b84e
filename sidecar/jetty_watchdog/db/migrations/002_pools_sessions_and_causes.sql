-- The sidecar fills this in, and grants each role its rights: see schema.py.
create table pools (
    name text primary key,
    role name not null unique
);

alter table workers add pool text not null default 'jetty';

alter table incidents
    add pool text not null default 'jetty',
    add kind text,                  -- The diagnosis, or else the cause in a word.
    add place text,                 -- With the pool and the kind, it names a row of `causes`.
    add summary text,
    add version text,               -- The application's.
    add timeline jsonb,             -- Pairs of seconds after occurred_at and what happened.
    add trimmed boolean not null default false,  -- The log and the thread dump are gone.
    add lasting boolean not null default true;   -- Retention leaves it alone.
alter table incidents alter lasting set default false;

create index on incidents (id) where not trimmed and not lasting;
create index on incidents (pool, kind, place, id);

-- Totals that outlast their incidents, and that spare every reader a scan.
create table causes (
    id bigint generated always as identity unique,
    pool text,
    kind text,
    place text,
    incidents bigint not null,
    lost bigint not null,
    recoveries bigint not null,
    seconds double precision not null,  -- Of all recoveries.
    first_at timestamptz not null,
    last_at timestamptz not null,
    latest bigint not null,             -- The id of an incident.
    primary key (pool, kind, place)
);

-- An incident counts under the first kind that it is given.
create function count_cause() returns trigger language plpgsql as $$
declare
    counted boolean := old.kind is not null;
    lost integer := coalesce(new.lost, 0) - case when counted then coalesce(old.lost, 0) else 0 end;
    recovered boolean := new.seconds is not null and not (counted and old.seconds is not null);
begin
    if counted then
        new.kind := old.kind;
        new.place := old.place;
    end if;
    insert into causes as c (pool, kind, place, incidents, lost, recoveries, seconds, first_at, last_at, latest)
        values (new.pool, new.kind, new.place, (not counted)::int, greatest(lost, 0), recovered::int,
                case when recovered then new.seconds else 0 end, new.occurred_at, new.occurred_at, new.id)
        on conflict on constraint causes_pkey do update set
            incidents = c.incidents + excluded.incidents,
            lost = c.lost + excluded.lost,
            recoveries = c.recoveries + excluded.recoveries,
            seconds = c.seconds + excluded.seconds,
            first_at = least(c.first_at, excluded.first_at),
            last_at = greatest(c.last_at, excluded.last_at),
            latest = greatest(c.latest, excluded.latest);
    return new;
end
$$;

create trigger count_cause before insert or update of kind, lost, seconds on incidents
    for each row when (new.kind is not null) execute function count_cause();

update incidents set kind = cause, place = coalesce(left(culprit, 500), '') where cause is not null;

-- Where requests ran past SLOW_REQUEST. The last four columns are those of the longest.
create table slow_places (
    pool text,
    place text,
    requests bigint not null default 1,
    last_at timestamptz not null default now(),
    kind text not null,
    longest double precision not null,  -- Seconds.
    request text not null,
    request_id text not null,
    stack text[] not null,
    primary key (pool, place)
);

-- Requests of 100 ms or more that ended in time, for the command `limits`.
create table timings (
    pool text,
    method text,
    pattern text,
    requests bigint not null,
    longest double precision not null,
    last_at timestamptz not null default now(),
    primary key (pool, method, pattern)
);

-- The sidecar's last pass, for the dashboard.
create unlogged table status (
    single boolean primary key default true check (single),
    overview json not null,
    passed_at timestamptz not null
);

-- See SessionTable.java and SessionCodec.java.
create table sessions (
    owner name not null default current_user,
    key text,
    writer bigint not null,
    version bigint not null,
    expires bigint not null,  -- Milliseconds since 1970.
    data bytea not null,
    primary key (owner, key)
);
create index on sessions (expires);
alter table sessions alter data set storage external;  -- What is encrypted does not compress.
alter table sessions enable row level security;
create policy own_sessions on sessions using (owner = current_user);

create function record_death(pool text, run uuid, container text, overrun jsonb) returns void
    language plpgsql set search_path = public, pg_temp as $$
#variable_conflict use_column
begin
    -- Both the worker and the sidecar come here. The row's lock orders the two, so that no id is skipped.
    insert into workers as w (pool, run, container, status)
        values (record_death.pool, record_death.run, record_death.container, 'dead')
        on conflict (run) do update set status = 'dead' where w.pool = excluded.pool;
    if not found then
        raise insufficient_privilege;
    end if;
    insert into incidents (pool, run, container, overrun)
        select record_death.pool, record_death.run, record_death.container, record_death.overrun
        where not exists (select from incidents where run = record_death.run);
end
$$;

-- All that a worker may do beside keeping its sessions. It cannot read `workers`, so it knows no run but its own.
drop function flag_dead;
create function flag_dead(run uuid, container text, overrun jsonb) returns void
    language plpgsql security definer set search_path = public, pg_temp as $$
begin
    if container !~ '^[0-9a-f]{12}$' or length(overrun::text) > 1048576 then
        raise invalid_parameter_value;
    end if;
    perform record_death((select name from pools where role = session_user), run, container, overrun);
end
$$;

revoke all on function flag_dead, record_death from public;
