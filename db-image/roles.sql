-- Runs at every start, so the passwords always match the secrets. The sidecar owns the schema and
-- grants the workers what they need in it.
do $$
declare
    name text;
begin
    foreach name in array array['sidecar', 'worker'] loop
        if to_regrole(name) is null then
            execute format('create role %I login', name);
        end if;
        execute format('alter role %I password %L', name, pg_read_file('/run/secrets/db-' || name));
    end loop;
end
$$;
-- Workers run the application's code, which must not be able to crowd out the sidecar.
alter role worker connection limit 150;
revoke all on database watchdog from public;
grant connect on database watchdog to sidecar, worker;
alter schema public owner to sidecar;
-- Large objects would let any role fill the disk.
revoke execute on function lo_creat, lo_create, lo_from_bytea from public;
