package com.alibaba.nacos.lab;

import com.alibaba.nacos.plugin.datasource.mapper.AbstractMapper;
import com.alibaba.nacos.plugin.datasource.mapper.TenantInfoMapper;

/** Without the Derby plugin, Nacos cannot store or list namespaces. The base class writes all the SQL. */
public class NamespaceTable extends AbstractMapper implements TenantInfoMapper {
  @Override
  public String getDataSource() {
    return "derby";
  }

  @Override
  public String getFunction(String name) {
    throw new UnsupportedOperationException(name);
  }
}
