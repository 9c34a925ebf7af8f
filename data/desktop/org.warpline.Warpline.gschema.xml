<?xml version="1.0" encoding="UTF-8"?>
<schemalist gettext-domain="warpline">
  <!-- The values are those of AdwColorScheme. -->
  <enum id="org.warpline.Warpline.ColorScheme">
    <value nick="system" value="0"/>
    <value nick="light" value="1"/>
    <value nick="dark" value="4"/>
  </enum>
  <schema id="org.warpline.Warpline" path="/org/warpline/Warpline/">
    <key name="version" type="u">
      <default>0</default>
      <summary>Version of these settings</summary>
      <description>0 until Warpline has run once.</description>
    </key>
    <key name="color-scheme" enum="org.warpline.Warpline.ColorScheme">
      <default>'system'</default>
      <summary>Light or dark style</summary>
    </key>
    <key name="window-size" type="(ii)">
      <default>(1440, 900)</default>
      <summary>Width and height of a new window</summary>
    </key>
    <key name="window-maximized" type="b">
      <default>false</default>
      <summary>Whether a new window is maximized</summary>
    </key>
    <key name="show-details" type="b">
      <default>true</default>
      <summary>Whether the details are shown beside the timeline</summary>
    </key>
    <key name="details-width" type="i">
      <default>0</default>
      <summary>Width of the details</summary>
      <description>In pixels; 0 until their edge has been dragged.</description>
    </key>
    <key name="panes-height" type="i">
      <default>0</default>
      <summary>Height of the panes</summary>
      <description>In pixels; 0 until their edge has been dragged.</description>
    </key>
    <key name="recent" type="aaay">
      <default>[]</default>
      <summary>Recent reports</summary>
      <description>The latest comes first. Each is the list of paths that were opened together.</description>
    </key>
    <key name="recent-setups" type="aaay">
      <default>[]</default>
      <summary>Recent set-ups of the record dialog</summary>
      <description>The latest comes first. Each is the list of arguments of “warpline profile”.</description>
    </key>
    <key name="server-place" type="(sss)">
      <default>('', '', '')</default>
      <summary>The host, path and SSH options that were last opened from a server</summary>
    </key>
  </schema>
</schemalist>
