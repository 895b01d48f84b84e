alter table incidents drop column lasting;

-- For retention.py.
create index incidents_by_pool on incidents (pool, id);
create index incidents_with_evidence on incidents (pool, id) where not trimmed;
-- Workers' own flags, which the sidecar has yet to describe.
create index incidents_undescribed on incidents (pool, id) where kind is null;

-- Flags for runs that the sidecar has not listed in `workers`. Application code can make those up.
create table unknown_flags (
    pool text primary key,
    since timestamptz not null default now(),  -- The count begins again after an hour.
    flags integer not null default 0
);

create function count_unknown_flag(own_pool text) returns void
    language plpgsql set search_path = public, pg_temp as $$
declare
    -- A worker flags once in its run, and a pool has 64 slots.
    most constant integer := 500;
    this_hour integer;
begin
    -- The row's lock makes callers take turns, so that they cannot pass the bound together.
    insert into unknown_flags (pool) values (own_pool) on conflict do nothing;
    update unknown_flags set since = now(), flags = 0 where pool = own_pool and since < now() - interval '1 hour';
    update unknown_flags set flags = flags + 1 where pool = own_pool returning flags into this_hour;
    if this_hour > most or (select count(*) from incidents where pool = own_pool and kind is null) >= most then
        raise program_limit_exceeded using message = format(
            'The pool %s has raised too many dead flags that no sidecar knows of. Check that the sidecar runs.', own_pool);
    end if;
end
$$;

-- Replaced and not dropped, so that the pools' roles keep their right to it.
create or replace function flag_dead(run uuid, container text, overrun jsonb) returns void
    language plpgsql security definer set search_path = public, pg_temp as $$
declare
    own_pool text := (select name from pools where role = session_user);
begin
    if own_pool is null then
        raise insufficient_privilege;
    end if;
    if container !~ '^[0-9a-f]{12}$' or length(overrun::text) > 1048576 then
        raise invalid_parameter_value;
    end if;
    if not exists (select from workers w where w.run = flag_dead.run) then
        perform count_unknown_flag(own_pool);
    end if;
    perform record_death(own_pool, run, container, overrun);
end
$$;

revoke all on function count_unknown_flag from public;
