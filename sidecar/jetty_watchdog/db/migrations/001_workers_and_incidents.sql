-- One row for each run of a worker's container.
create table workers (
    name text,                -- The container's name. The sidecar fills it in.
    status text not null check (status in ('starting', 'ready', 'draining', 'dead')),
    container text not null,  -- The container's short id.
    run uuid primary key      -- Chosen by the JVM when it starts.
);

create table incidents (
    id bigint generated always as identity primary key,
    occurred_at timestamptz not null default now(),
    worker text,
    container text not null,
    run uuid not null unique,
    cause text,
    culprit text,             -- The application's frame in the runaway's stack.
    overrun jsonb,            -- The request, its id, the limit, and the thread's state and stack.
    bystanders integer,       -- Other requests on the worker when it left rotation.
    lost integer,             -- Those of them that were cut off.
    seconds real,             -- From the sidecar's learning of it until the successor served.
    log text                  -- The worker's last lines.
);

create function tidy_status() returns trigger language plpgsql as $$
begin
    new.status := lower(trim(new.status));
    if new.status = 'dead' then
        notify workers;
    end if;
    return new;
end
$$;

create trigger tidy_status before insert or update of status on workers
    for each row execute function tidy_status();

-- All that a worker may do. It cannot read the table, so it knows no run but its own.
create function flag_dead(run uuid, container text, overrun jsonb) returns void
    language plpgsql security definer set search_path = public, pg_temp as $$
#variable_conflict use_column
begin
    if flag_dead.container !~ '^[0-9a-f]{12}$' or length(flag_dead.overrun::text) > 262144 then
        raise invalid_parameter_value;
    end if;
    -- The sidecar calls this too. The row's lock orders the two, so that no incident id is skipped.
    insert into workers (run, container, status) values (flag_dead.run, flag_dead.container, 'dead')
        on conflict (run) do update set status = 'dead';
    insert into incidents (run, container, overrun)
        select flag_dead.run, flag_dead.container, flag_dead.overrun
        where not exists (select from incidents where run = flag_dead.run);
end
$$;

revoke all on function flag_dead from public;
