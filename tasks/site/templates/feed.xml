<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ identifier }}</id>
  <title type="text">{{ site.title }}</title>
  <subtitle>Euro-Atlantic weather regimes, three weeks ahead</subtitle>
  <updated>{{ updated|iso }}</updated>
  <author><name>{{ site.title }}</name></author>
  <link rel="self" type="application/atom+xml" href="{{ base }}feed.xml"/>
  <link rel="alternate" type="text/html" href="{{ base }}index.html"/>
  {% for listing, entry in items %}
  {% set marks = [listing.withdrawn and "withdrawn", listing.kind != "live" and listing.kind, listing.degraded and "degraded"]|select|list %}
  <entry>
    <id>{{ listing|urn }}</id>
    <title type="text">{% for mark in marks %}[{{ mark }}] {% endfor %}{{ span(entry.first_day, entry.last_day) }}: {{ entry.outlook.title }}</title>
    <published>{{ listing.issued_at|iso }}</published>
    <updated>{{ entry.updated_at|iso }}</updated>
    {% if entry.has_page %}
    <link rel="alternate" type="text/html" href="{{ base }}bulletins/{{ listing.start }}.html"/>
    {% endif %}
    <link rel="alternate" type="application/json" href="{{ base }}v1/{{ listing.bulletin }}"/>
    <category term="{{ listing.kind }}"/>
    <summary type="text">{{ "Withdrawn: " ~ listing.withdrawn if listing.withdrawn else [entry.outlook.detail, entry.outlook.meaning, entry.outlook.trust]|select|join(" ") }}</summary>
  </entry>
  {% endfor %}
</feed>
