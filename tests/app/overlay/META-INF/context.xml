<Context>
  <Resource name="jdbc/ledger" auth="Container" type="javax.sql.DataSource" maxTotal="4"
            driverClassName="org.postgresql.Driver" url="jdbc:postgresql://ledger/${ledger.name}" username="${LEDGER_USER}"/>
  <Environment name="vat" type="java.lang.Integer" value="19"/>
  <Parameter name="colour" value="green"/>
</Context>
